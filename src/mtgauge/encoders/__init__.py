"""Pretrained text encoders, run on ONNX Runtime. PyTorch is needed only to export them or use a GPU."""
