"""The job as it runs today, on pandas."""

import pandas as pd


def totals(path):
    orders = pd.read_csv(path)
    orders["amount"] = orders["price"] * orders["quantity"]
    by_shop = orders.groupby("shop", as_index=False)
    return by_shop.agg(revenue=("amount", "sum"), customers=("customer", "nunique"))
