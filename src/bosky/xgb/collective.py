"""For callbacks that ask which of XGBoost's workers they run on. Here there is only one."""


def get_rank() -> int:
    return 0


def get_world_size() -> int:
    return 1
