"""The program that reads a computer's tracked folders, and puts files back. It speaks only when asked.

It may run on an ssh host, so it keeps to the standard library and to Python 3.9. Its source is sent under
another package name, so its imports are relative.
"""
