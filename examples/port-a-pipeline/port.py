"""The same job on polars, translated line by line."""

import polars as pl


def totals(path):
    orders = pl.read_csv(path)
    orders = orders.with_columns(amount=pl.col("price") * pl.col("quantity"))
    by_shop = orders.group_by("shop")
    return by_shop.agg(revenue=pl.col("amount").sum(), customers=pl.col("customer").n_unique())
