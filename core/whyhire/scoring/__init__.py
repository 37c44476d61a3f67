"""From a table to log-odds: the encoding, the classifiers and the kernel that walks trees."""
