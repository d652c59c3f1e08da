package plan

func (d *decision) checkImages() {}
