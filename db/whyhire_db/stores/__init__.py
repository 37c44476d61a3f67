"""SQL for each kind of record. What may be done, and by whom, is the service layer's business."""
