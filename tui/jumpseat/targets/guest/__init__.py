"""The program that lives on a computer and serves the target operations, over stdin and stdout or a socket.

It runs on whatever `python3` the sandbox has, so it keeps to the standard library and to Python 3.9. Its
source is sent down the same stream under another package name, so its imports are relative.
"""
