"""`open`: a page in the browser, over the public functions. It computes no statistic of its own."""
