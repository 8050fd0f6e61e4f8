"""The dual-path scheme: public segmentation, with covert depth on a second encoder path."""
