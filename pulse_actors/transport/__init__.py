"""HTTP requests and subprocesses that are bounded in time and memory, and that another thread can abort."""
