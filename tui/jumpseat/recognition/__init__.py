"""Reads words from a desktop's picture where there is no page to ask, if tesseract is installed."""
