"""Draw, cache, price and quota, as compiled steps over arrays."""
