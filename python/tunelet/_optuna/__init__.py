"""`study.optimize` under `tunelet exec`: the trials run on Tunelet, and are then added to the real `Study`."""
