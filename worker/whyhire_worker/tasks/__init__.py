"""One module for each kind of job, each with a function `work(run, request)`."""
