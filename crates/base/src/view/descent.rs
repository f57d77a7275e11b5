//! A worklist for facts that flow from users to their operands.

use super::View;
use crate::Id;

/// Gives ids from the highest down. Operands mostly precede their users, so each is met once, and tables are read in
/// order. An id that is pushed after its turn comes next.
pub struct Descent<K> {
    ahead: View<K>,
    /// The ids from this one on have had their turn.
    passed: usize,
    late: Vec<K>,
}

impl<K: Id> From<View<K>> for Descent<K> {
    fn from(ahead: View<K>) -> Self {
        Self { passed: 64 * ahead.words.len(), ahead, late: Vec::new() }
    }
}

impl<K: Id> Descent<K> {
    /// Adds an id, unless it is waiting for its turn already.
    #[inline]
    pub fn push(&mut self, id: K) {
        if id.index() < self.passed { _ = self.ahead.insert(id) } else { self.late.push(id) }
    }

    /// Takes the next id.
    #[inline]
    pub fn pop(&mut self) -> Option<K> {
        self.late.pop().or_else(|| {
            let word = self.ahead.words[..self.passed.div_ceil(64)].iter().rposition(|&word| word != 0)?;
            self.passed = 64 * word + self.ahead.words[word].ilog2() as usize;
            self.ahead.remove(K::new(self.passed));
            Some(K::new(self.passed))
        })
    }
}

#[test]
fn late_ids_come_first_and_the_rest_descend() {
    crate::id!(Node, "node");
    let mut descent = Descent::from(View::from_iter([3, 70, 200].map(Node)));
    assert_eq!(descent.pop(), Some(Node(200)));
    [64, 3, 900, 200].map(Node).into_iter().for_each(|node| descent.push(node));
    assert!(std::iter::from_fn(|| descent.pop()).eq([200, 900, 70, 64, 3].map(Node)));
}
