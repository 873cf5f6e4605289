//! Work that needs polling only now and then. It joins the list when it starts, and leaves when it is
//! idle, so a progress call pays one test for all that is not going on.

/// One kind of such work, on a state `S`.
pub(crate) struct Source<S> {
    /// Takes the steps that are due, and returns whether there were any.
    pub(crate) poll: fn(&mut S) -> bool,
    pub(crate) is_idle: fn(&S) -> bool,
}

/// The sources that have work.
pub(crate) struct Sources<S: 'static>(Vec<&'static Source<S>>);

impl<S> Default for Sources<S> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<S> Sources<S> {
    /// Has a source polled until it is idle.
    pub(crate) fn join(&mut self, source: &'static Source<S>) {
        if !self.0.iter().any(|&joined| std::ptr::eq(joined, source)) {
            self.0.push(source);
        }
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Polls the sources in the state's `list`, which they may add to. Returns whether anything happened.
    pub(crate) fn poll(state: &mut S, list: impl Fn(&mut S) -> &mut Self) -> bool {
        let (mut happened, mut next) = (false, 0);
        while let Some(&source) = list(state).0.get(next) {
            happened |= (source.poll)(state);
            match (source.is_idle)(state) {
                true => _ = list(state).0.remove(next),
                false => next += 1,
            }
        }
        happened
    }
}

#[test]
fn a_source_is_polled_once_a_call_until_it_is_idle() {
    #[derive(Default)]
    struct State(Sources<State>, [u32; 2]);
    static THRICE: Source<State> = Source {
        poll: |state| {
            state.1[0] += 1;
            state.0.join(&ONCE);
            true
        },
        is_idle: |state| state.1[0] == 3,
    };
    static ONCE: Source<State> =
        Source { poll: |state| (state.1[1] += 1, false).1, is_idle: |_| true };
    let mut state = State::default();
    state.0.join(&THRICE);
    state.0.join(&THRICE);
    let polls = [(); 4].map(|()| (Sources::poll(&mut state, |state| &mut state.0), state.1));
    assert_eq!(polls, [(true, [1, 1]), (true, [2, 2]), (true, [3, 3]), (false, [3, 3])]);
    assert!(state.0.is_empty());
}
