"""The training loop, with its stopping criteria, callbacks and result."""
