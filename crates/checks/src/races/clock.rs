//! What a wave knows to have happened before its own accesses.

/// A vector clock with an entry for each wave would grow with the grid. Past this many spans the
/// oldest are joined, which can hide a race and never invents one.
const MAX_SPANS: usize = 32;

/// All that some waves have done up to a time of their workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    pub last: u32,
    pub time: u32,
}

impl Span {
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        self.first <= other.first && other.last <= self.last && other.time <= self.time
    }
}

/// Spans by their first wave, the widest first.
#[derive(Clone, Debug, Default)]
pub struct Clock(Vec<Span>);

impl Clock {
    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn covers(&self, span: Span) -> bool {
        self.0.iter().any(|known| known.covers(span))
    }

    /// Adds `spans`.
    pub fn join(&mut self, spans: &[Span]) {
        if spans.is_empty() || self.0 == spans {
            return;
        }
        self.0.extend(spans);
        self.0.sort_by_key(|span| (span.first, !span.last, !span.time));
        let mut widest: Option<Span> = None;
        self.0.dedup_by(|next, kept| {
            let widest = widest.get_or_insert(*kept);
            if kept.last > widest.last {
                *widest = *kept;
            }
            kept.covers(*next) || widest.covers(*next)
        });
        if let Some(excess @ 1..) = self.0.len().checked_sub(MAX_SPANS) {
            self.0[0] = self.0[..=excess].iter().fold(self.0[0], |all, span| Span {
                last: all.last.max(span.last),
                time: all.time.max(span.time),
                ..all
            });
            self.0.drain(1..=excess);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(wave: u32, time: u32) -> Span {
        Span { first: wave, last: wave, time }
    }

    #[test]
    fn a_small_clock_is_exact() {
        let mut clock = Clock::default();
        clock.join(&[one(5, 9), Span { first: 4, last: 7, time: 3 }, one(6, 2), one(5, 4)]);
        assert_eq!(clock.spans(), [Span { first: 4, last: 7, time: 3 }, one(5, 9)]);
        assert!(clock.covers(one(6, 3)) && !clock.covers(one(6, 4)) && !clock.covers(one(8, 1)));
    }

    #[test]
    fn a_large_one_is_bounded_and_forgets_nothing() {
        let mut clock = Clock::default();
        let spans: Vec<_> = (0..1000).map(|index| one(index * 7 % 1000, index % 13)).collect();
        spans.chunks(3).for_each(|some| clock.join(some));
        assert!(clock.spans().len() <= MAX_SPANS);
        assert!(spans.iter().all(|&span| clock.covers(span)));
    }
}
