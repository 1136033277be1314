import threading


def helper_threads():
    """Those of all teams. Other libraries start and end threads when they please."""
    return {thread for thread in threading.enumerate() if thread.name == "bosky"}
