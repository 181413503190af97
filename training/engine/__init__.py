"""The model interface, plan, loader and loop, on PyTorch and pyarrow alone."""
