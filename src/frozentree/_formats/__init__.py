"""A tree for other programs: JSON, nested dicts, SQL, Python, ONNX and scikit-learn."""
