"""`allot operator`, with the real controller manager making the pods of its DaemonSets."""
