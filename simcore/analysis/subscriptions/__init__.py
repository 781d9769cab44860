"""Which plan to buy. `demand` goes through each plan in `metering`, and `offers` makes the bills."""
