//! Backtracking search for pairwise compatible pairs that cover the lines under search.
//!
//! It branches on the line with the fewest partners for the failures that it has caused (dom/wdeg,
//! after Boussemart, Hemery, Lecoutre and Sais), and restarts at growing intervals. A pair that
//! fails is struck from both of its lines. Lines with few partners are kept arc consistent.
//! A search that is cut short, or finds a solution, leaves a path from which the next one resumes.
//! A node costs O(lines × points / 512) vector operations, and the stack that much for each level.

mod propagate;
mod restrict;

use fearless_simd::Simd;

use self::propagate::Node;
use self::restrict::{FEW_PARTNERS, MAX_LINES};
use super::board::Board;
use super::coarse::Coarse;
use super::lines::{ABSENT, BLOCK, Line, Lines, Vector, WORD};
use crate::gh::Pair;
use crate::gh::probe::{Attempt, Halt, Probe};
use crate::vectorized;

/// Failures before the first restart (benches/suites/gh.py, graphs).
const FIRST_RESTART: usize = 1200;
/// Partners are ranked by their agreement with this many of the pairs already chosen.
const GUIDING_PAIRS: usize = 16;
const MAX_STACK_VECTORS: usize = 16 << 20;

#[derive(Clone, Copy)]
struct Decision {
    line: usize,
    partner: u32,
    /// How many pairs were chosen before it.
    chosen: usize,
    /// How many turns the path had before it.
    turns: usize,
}

#[derive(Clone, Copy)]
enum Turn {
    Chose(Line, u32),
    Struck(Pair),
}

/// How far a search has come. All that it has ruled out stays so with more lines or a smaller ε.
#[derive(Clone, Default)]
struct Path {
    epsilon: f64,
    turns: Vec<Turn>,
    /// Since the search was last at the root.
    failures: usize,
    restarts: u32,
}

#[derive(Clone)]
pub struct Search<'a> {
    pub lines: Lines<'a>,
    board: &'a Board,
    /// The reciprocal of each line's weight, in whole blocks.
    ease: Vec<f32>,
    /// Each line's partner in the last solution, which is tried first.
    favourites: Vec<u32>,
    /// For each level, a table and then a mark per line: `COVERED`, or its count when last revised.
    stack: Vec<Vector>,
    decisions: Vec<Decision>,
    failures: usize,
    path: Path,
    /// The path of the last probe just below the upper bound, which the next such probe resumes.
    bookmark: Path,
    pub chosen: Vec<Pair>,
    thread: usize,
}

impl<'a> Search<'a> {
    pub fn new(coarse: &'a Coarse<'a>, board: &'a Board) -> Self {
        Self {
            lines: Lines::new(coarse),
            board,
            ease: Vec::new(),
            favourites: Vec::new(),
            stack: Vec::new(),
            decisions: Vec::new(),
            chosen: Vec::new(),
            thread: 0,
            failures: 0,
            path: Path::default(),
            bookmark: Path::default(),
        }
    }

    /// A search for another thread, which has these lines and weights but takes its own path.
    pub fn for_thread(&self, thread: usize) -> Self {
        Self { thread, path: Path::default(), bookmark: Path::default(), ..self.clone() }
    }

    pub fn add(&mut self, line: Line) {
        let place = self.lines.list.len();
        let weights: f32 = self.ease[..place].iter().map(|ease| ease.recip()).sum();
        self.lines.add(line);
        self.ease.resize(self.lines.blocks * BLOCK, 1.0);
        self.ease[place] = (place as f32 / weights).min(1.0);
        self.favourites.push(ABSENT);
    }

    /// Tells whether the lines can be covered; if so `chosen` covers them.
    pub fn cover(&mut self, probe: &mut Probe) -> Attempt<bool> {
        if self.lines.list.len() > MAX_LINES {
            return Err(Halt::Full);
        }
        self.lines.set_epsilon(probe.epsilon);
        probe.spend(self.lines.table_len() * 64)?;
        self.fade();
        let mut earlier =
            std::mem::take(if probe.is_top { &mut self.bookmark } else { &mut self.path });
        // Below the top, a new ε is better served by a fresh start.
        if earlier.epsilon < probe.epsilon || earlier.epsilon > probe.epsilon && !probe.is_top {
            earlier = Path::default();
        }
        self.path = Path { epsilon: probe.epsilon, turns: Vec::new(), ..earlier };
        let outcome = vectorized!(simd => self.run(simd, &earlier.turns, probe));
        if probe.is_top {
            self.bookmark = std::mem::take(&mut self.path);
        }
        let is_covered = outcome?;
        if is_covered {
            for pair in self.chosen.iter().rev() {
                for side in 0..2 {
                    let place = self.lines.places[side][pair[side] as usize];
                    if let Some(favourite) = self.favourites.get_mut(place as usize) {
                        *favourite = pair[1 - side];
                    }
                }
            }
        }
        Ok(is_covered)
    }

    /// Fills the root level with the pairs whose eccentricities agree.
    #[inline(always)]
    fn start(&mut self, epsilon: f64) {
        let spaces = self.lines.spaces;
        self.decisions.clear();
        self.chosen.clear();
        self.stack.clear();
        self.stack.resize(self.level_len(), Vector::default());
        for place in 0..self.lines.list.len() {
            let line = self.lines.list[place];
            let own = spaces[line.side].eccentricities[line.point as usize];
            let others = spaces[1 - line.side].eccentricities.chunks(WORD);
            for (vector, others) in self.stack[self.lines.vectors_of(place)].iter_mut().zip(others)
            {
                for (bit, other) in others.iter().enumerate() {
                    vector.0[place % BLOCK] |= u32::from((own - other).abs() <= epsilon) << bit;
                }
            }
            *self.mark(place) = FEW_PARTNERS as u32 + 1;
        }
    }

    #[inline(always)]
    fn level_len(&self) -> usize {
        self.lines.table_len() + self.lines.blocks
    }

    /// Where the current level starts.
    #[inline(always)]
    fn top(&self) -> usize {
        self.decisions.len() * self.level_len()
    }

    #[inline(always)]
    fn mark(&mut self, line: usize) -> &mut u32 {
        let marks = self.top() + self.lines.table_len();
        &mut self.stack[marks + line / BLOCK].0[line % BLOCK]
    }

    #[inline(always)]
    fn for_each_partner(&self, line: usize, mut visit: impl FnMut(u32)) {
        let vectors = &self.stack[self.top()..][self.lines.vectors_of(line)];
        for (word, vector) in vectors.iter().enumerate() {
            let mut bits = vector.0[line % BLOCK];
            while bits != 0 {
                visit((word * WORD) as u32 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, earlier: &[Turn], probe: &mut Probe) -> Attempt<bool> {
        self.start(probe.epsilon);
        let (mut earlier, mut known) = (earlier.iter(), self.strike_refuted(0, probe.epsilon));
        loop {
            match self.propagate(simd, probe)? {
                Node::Covered => return Ok(true),
                Node::BranchOn(line) => {
                    if earlier.len() > 0 {
                        self.retrace(&mut earlier)?;
                    } else if self.decisions.is_empty() {
                        let partner = self.best_partner(line, &self.board.claimed(self.thread));
                        self.board.claim(self.thread, self.lines.list[line].with(partner));
                        self.descend(line, partner)?;
                    } else {
                        let partner = self.best_partner(line, &[]);
                        self.descend(line, partner)?;
                    }
                    continue;
                }
                Node::Failed => self.path.failures += 1,
            }
            earlier = [].iter();
            let Some(failed) = self.decisions.pop() else { return Ok(false) };
            let pair = self.lines.list[failed.line].with(failed.partner);
            self.chosen.truncate(failed.chosen);
            self.path.turns.truncate(failed.turns);
            self.path.turns.push(Turn::Struck(pair));
            self.strike(self.decisions.len(), pair);
            if self.decisions.is_empty() {
                self.board.refute(pair, probe.epsilon);
                self.path.failures = 0;
                self.path.turns.clear();
            } else if self.path.failures >> self.path.restarts > FIRST_RESTART {
                (self.path.failures, self.path.restarts) = (0, self.path.restarts + 1);
                self.path.turns.clear();
                self.chosen.truncate(self.decisions[0].chosen);
                self.decisions.clear();
            }
            if self.board.count() > known {
                known = self.strike_refuted(known, probe.epsilon);
            }
        }
    }

    /// Takes the next turns of an earlier path, as far as a choice, or leaves it if that is gone.
    #[inline(always)]
    fn retrace(&mut self, earlier: &mut std::slice::Iter<Turn>) -> Attempt<()> {
        while let Some(&turn) = earlier.next() {
            match turn {
                Turn::Struck(pair) => {
                    self.strike(self.decisions.len(), pair);
                    self.path.turns.push(turn);
                }
                Turn::Chose(line, partner) => {
                    let line = self.lines.places[line.side][line.point as usize] as usize;
                    let mut is_open = false;
                    self.for_each_partner(line, |other| is_open |= other == partner);
                    if is_open {
                        return self.descend(line, partner);
                    }
                    *earlier = [].iter();
                }
            }
        }
        Ok(())
    }

    /// Strikes the board's news from every level, which fails those that rest on a refuted pair.
    fn strike_refuted(&mut self, known: usize, epsilon: f64) -> usize {
        let count = self.board.read(known, epsilon, |pair| {
            (0..=self.decisions.len()).for_each(|level| self.strike(level, pair));
        });
        self.lines.steps += count - known;
        count
    }

    #[inline(always)]
    fn strike(&mut self, level: usize, pair: Pair) {
        let top = level * self.level_len();
        for side in 0..2 {
            let place = self.lines.places[side][pair[side] as usize];
            if place != ABSENT {
                let (line, partner) = (place as usize, pair[1 - side] as usize);
                let vector = top + self.lines.vectors_of(line).start + partner / WORD;
                self.stack[vector].0[line % BLOCK] &= !(1 << (partner % WORD));
            }
        }
    }

    /// Opens a level in which the line has just this partner.
    #[inline(always)]
    fn descend(&mut self, line: usize, partner: u32) -> Attempt<()> {
        let (parent, len) = (self.top(), self.level_len());
        if self.stack.len() < parent + 2 * len {
            if parent > MAX_STACK_VECTORS || self.stack.try_reserve(len).is_err() {
                return Err(Halt::Full);
            }
            self.stack.resize(parent + 2 * len, Vector::default());
        }
        self.stack.copy_within(parent..parent + len, parent + len);
        let (chosen, turns) = (self.chosen.len(), self.path.turns.len());
        self.decisions.push(Decision { line, partner, chosen, turns });
        self.path.turns.push(Turn::Chose(self.lines.list[line], partner));
        let partner = partner as usize;
        let vectors = &mut self.stack[parent + len..][self.lines.vectors_of(line)];
        for (word, vector) in vectors.iter_mut().enumerate() {
            vector.0[line % BLOCK] = u32::from(word == partner / WORD) << (partner % WORD);
        }
        Ok(())
    }

    /// The partner that distorts the distances to the first chosen pairs least, unclaimed if possible.
    #[inline(always)]
    fn best_partner(&mut self, line: usize, claimed: &[Pair]) -> u32 {
        let Line { side, point } = self.lines.list[line];
        let (own, other) = (self.lines.spaces[side], self.lines.spaces[1 - side]);
        let guides = &self.chosen[..self.chosen.len().min(GUIDING_PAIRS)];
        let eccentricity = own.eccentricities[point as usize];
        let scale = eccentricity.recip();
        let (mut best, mut steps) = ((f64::INFINITY, ABSENT), 0);
        self.for_each_partner(
            line,
            #[inline(always)]
            |partner| {
                let mut cost =
                    ((eccentricity - other.eccentricities[partner as usize]) * scale).powi(2);
                for guide in guides {
                    let gap = own.row(guide[side])[point as usize]
                        - other.row(guide[1 - side])[partner as usize];
                    cost += (gap * scale).powi(2);
                }
                if partner == self.favourites[line] {
                    cost = -1.0;
                }
                if claimed.contains(&self.lines.list[line].with(partner)) {
                    cost = f64::INFINITY;
                }
                if cost < best.0 || best.1 == ABSENT {
                    best = (cost, partner);
                }
                steps += guides.len() + 2;
            },
        );
        self.lines.steps += steps;
        best.1
    }
}
