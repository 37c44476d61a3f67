"""The job ledger, jobs' files, and live workers."""
