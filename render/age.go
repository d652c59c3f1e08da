package render

// lifetime is how many changes a result may go unused for: enough for a revert to find it.
const lifetime = 16

// Age tells the renderer that the repository has changed. A process that runs
// for months calls it, or it would keep every version until its limits were reached.
func (r *Renderer) Age() {
	r.results.Age(lifetime)
	r.traces.Age(lifetime)
}
