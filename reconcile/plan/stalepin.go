package plan

type pins struct{}

func (d *decision) checkPins() {}
