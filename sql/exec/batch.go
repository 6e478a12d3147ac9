package exec

// RunBatch runs programs of one statement each in a single transaction, up to
// the first that fails. It returns how many it kept, and why it kept no more.
func (r Request) RunBatch(programs []*Program) (kept int, failure error) {
	t := r.t
	t.args = nil
	err := t.transact(true, func(t *Tx) error {
		for kept = 0; kept < len(programs); kept++ {
			failure = t.undoable(func() error {
				var result Result
				t.run(&programs[kept].statements[0], &result)
				return result.Err
			})
			if failure != nil {
				break
			}
		}
		return nil
	})
	if t.lives = nil; err != nil {
		return 0, err
	}
	return kept, failure
}
