package inventory

import (
	"slices"
	"time"

	"flotilla/backend/cloud"
)

const (
	fillEvery = 5 * time.Minute
	// fillsAtOnce keeps fast scrolling from queueing calls for rows long gone.
	fillsAtOnce = 16
)

// fill is the side calls' answer for one row.
type fill struct {
	// index is the row's place in its source.
	index int
	patch patch
	// status is the one that the patch was fetched in.
	status cloud.Status
	at     time.Time
	busy   bool
}

// startFill makes a row's side calls, if they are due. It needs f.mu.
func (f *Feed) startFill(s *source, row *Row) {
	session, err := f.inv.Session(row.Base().Account)
	if err != nil || !session.fills(f.info.Kind) || f.filling >= fillsAtOnce {
		return
	}
	key, state := row.Key, s.fills[row.Key]
	if state == nil {
		state = &fill{index: slices.IndexFunc(s.rows, func(r *Row) bool { return r.Key == key })}
		if state.index < 0 {
			return
		}
		if s.fills == nil {
			s.fills = map[string]*fill{}
		}
		s.fills[key] = state
	}
	listed := s.listed[state.index]
	if state.busy || time.Since(state.at) < fillEvery && state.status == listed.Base().Status {
		return
	}
	state.busy, state.at, state.status = true, time.Now(), listed.Base().Status
	f.filling++
	f.spawn(func() {
		defer f.notify()
		p, err := session.fetchPatch(f.ctx, listed)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.filling--
		state.busy, state.patch = false, p
		if err != nil {
			// Its fields stay unknown, and are asked for again sooner.
			state.at = time.Now().Add(visibleEvery - fillEvery)
		}
		if s.fills[key] == state {
			old := s.rows[state.index]
			f.replace(old, s.patched(f.info, state))
		}
	})
}

// replace swaps one row without sorting all of them again. It needs f.mu.
func (f *Feed) replace(old, row *Row) {
	f.version++
	if at := slices.Index(f.rows, old); f.arranged && at >= 0 {
		if f.lent {
			f.rows, f.lent = slices.Clone(f.rows), false
		}
		f.rows[at] = row
	}
}

// patched puts a row with its fill in the place of the last, and returns it.
func (s *source) patched(info *cloud.KindInfo, state *fill) *Row {
	s.rows[state.index] = NewRows(info, []cloud.Resource{state.patch.apply(s.listed[state.index])})[0]
	return s.rows[state.index]
}

// refill carries the fills over to a source's new rows, and drops those whose
// rows are gone.
func (s *source) refill(info *cloud.KindInfo) {
	last := s.fills
	if len(last) == 0 {
		return
	}
	s.fills = make(map[string]*fill, len(last))
	for i, row := range s.rows {
		if state := last[row.Key]; state != nil {
			state.index, s.fills[row.Key] = i, state
			s.patched(info, state)
		}
	}
}
