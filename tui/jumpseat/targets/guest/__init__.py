"""The program that lives in a sandbox and serves the target operations over its stdin and stdout.

It runs on whatever `python3` the sandbox has, so it keeps to the standard library and to Python 3.9. Its
source is sent down the same stream under another package name, so its imports are relative.
"""
