"""Gets fits done: in this thread, by joblib, by processes that can be killed, or by dask."""
