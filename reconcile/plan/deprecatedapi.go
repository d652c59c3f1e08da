package plan

func (d *decision) checkCalls() {}
