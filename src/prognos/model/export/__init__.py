"""A model in other shapes: as ONNX, and as a calculator for a browser. Both are one `Graph`."""
