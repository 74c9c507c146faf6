"""A computer reached over ssh, which needs Python, or else a POSIX shell and SFTP."""

import warnings

# asyncssh mentions DSA when it is imported, whatever keys are used, and that would fill the daemon's log.
warnings.filterwarnings("ignore", "DSA is deprecated", module=r"asyncssh\.")
