from loaders import *  # noqa: F403, TID251
