"""Fixed effects that every model has. By Frisch, Waugh and Lovell they are taken out of X and y before the QR."""
