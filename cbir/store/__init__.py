from cbir.store.store import (
    DamagedIndex,
    IndexBusy,
    Store,
    Transaction,
    UnwritableIndex,
    default_folder,
)

__all__ = ["DamagedIndex", "IndexBusy", "Store", "Transaction", "UnwritableIndex", "default_folder"]
