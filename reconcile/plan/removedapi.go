package plan

func (d *decision) checkAPIs() {}
