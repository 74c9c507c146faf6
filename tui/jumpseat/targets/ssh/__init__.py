"""A computer reached over ssh, which needs only a POSIX shell and SFTP."""
