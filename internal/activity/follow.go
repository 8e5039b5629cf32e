package activity

func (r *Registry) followerCount() (n int) {
	for _, u := range r.users {
		n += u.in[following]
	}
	return n
}

// enterFollower admits a statement that never ends. It takes no slot. It needs mu.
func (r *Registry) enterFollower(s *Statement) error {
	switch limit := r.config.MaxFollowers; {
	case r.refusesFollowers:
		return ErrStopping
	case limit > 0 && r.followerCount() >= limit:
		return Overload("the server has %d followers (--max-followers); try again later", limit)
	case limit > 1 && !s.User.Admin && 2*s.usage.in[following] >= limit:
		return Overload("the user has half of the server's %d followers (--max-followers); close some", limit)
	}
	s.client.follows.Store(true)
	r.move(s, following)
	return nil
}

// EndFollowers stops the statements that never end with ErrStopping, and refuses new ones.
func (r *Registry) EndFollowers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusesFollowers = true
	for s := range r.open {
		if s.Follows {
			s.stop(ErrStopping)
		}
	}
}

// Follows reports whether the call is a follower's, whose client may pause for any time.
func (c *Client) Follows() bool { return c.follows.Load() }
