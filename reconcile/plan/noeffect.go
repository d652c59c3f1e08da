package plan

func (d *decision) checkEffects() {}
