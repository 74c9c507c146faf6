"""Pods as targets. kubectl signs in, and one `kubectl proxy` carries the requests and streams of them all."""
