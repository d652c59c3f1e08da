package plan

func (d *decision) checkOverdue() {}
