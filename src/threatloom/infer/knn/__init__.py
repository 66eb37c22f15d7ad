"""The `knn` method: a missing CVSS vector is voted by the nearest scored flaws. It needs no training."""
