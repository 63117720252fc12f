from regselect.design.bridge import label

__all__ = ["label"]
