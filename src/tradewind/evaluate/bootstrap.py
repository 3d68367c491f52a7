from tradewind.evaluate.significance import Bootstrap, block_orders

__all__ = ["Bootstrap", "block_orders"]
