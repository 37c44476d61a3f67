"""One task for each kind of job, each a module with a function `work(run, request)`."""
