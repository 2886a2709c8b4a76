"""Boxes, photos and suppression, on numpy and OpenCV alone."""
