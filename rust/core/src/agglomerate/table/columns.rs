//! Which cluster each position of a row stands for.
//!
//! A *generation* lists the clusters that were live when it began, then those made during it, in
//! ascending order. When a sixteenth more have been made, the next one starts without the dead.

use std::sync::OnceLock;

use crate::agglomerate::linkage::Body;
use crate::merges::Node;

/// More spare positions mean longer rows, fewer mean more generations (the `matrix` benchmarks).
const SPARE_SHARE: usize = 16;

/// The positions in a generation that starts with `live` clusters: a whole number of cache lines.
pub fn capacity(live: usize) -> usize {
    (live + live / SPARE_SHARE + 16).next_multiple_of(8)
}

pub struct Generation {
    pub clusters: Vec<Node>,
    pub capacity: usize,
    /// For each 32 node numbers: which of them are here, and how many before them are.
    index: Vec<(u32, u32)>,
    /// A bit for each position, set if its cluster is in the current generation too.
    survivors: OnceLock<Vec<u8>>,
}

impl Generation {
    fn new(clusters: impl Iterator<Item = Node>, live: usize) -> Self {
        let capacity = capacity(live);
        let (list, index) = (Vec::with_capacity(capacity), Vec::new());
        let mut generation = Self { clusters: list, capacity, index, survivors: OnceLock::new() };
        clusters.for_each(|cluster| generation.push(cluster));
        generation
    }

    #[inline]
    fn push(&mut self, cluster: Node) {
        let word = cluster as usize / 32;
        if word >= self.index.len() {
            self.index.resize(word + 1, (0, self.clusters.len() as u32));
        }
        self.index[word].0 |= 1 << (cluster % 32);
        self.clusters.push(cluster);
    }

    /// The number of clusters here that are older than `cluster`: its position, if it is here.
    #[inline]
    pub fn position(&self, cluster: Node) -> usize {
        self.index.get(cluster as usize / 32).map_or(self.clusters.len(), |&(present, before)| {
            (before + (present & ((1 << (cluster % 32)) - 1)).count_ones()) as usize
        })
    }

    #[inline]
    fn contains(&self, cluster: Node) -> bool {
        self.index.get(cluster as usize / 32).is_some_and(|word| word.0 >> (cluster % 32) & 1 == 1)
    }
}

pub struct Columns {
    pub generations: Vec<Generation>,
    /// By node number.
    pub masses: Vec<f64>,
    pub spreads: Vec<f64>,
    /// By position in the current generation.
    pub current_masses: Vec<f64>,
    pub current_spreads: Vec<f64>,
    pub n_live: usize,
}

impl Columns {
    pub fn new(bodies: &[Body]) -> Self {
        let n = bodies.len();
        let (masses, spreads): (Vec<f64>, Vec<f64>) =
            bodies.iter().map(|body| (body.mass, body.spread)).unzip();
        Self {
            generations: vec![Generation::new(0..n as Node, n)],
            current_masses: masses.clone(),
            current_spreads: spreads.clone(),
            masses,
            spreads,
            n_live: n,
        }
    }

    #[inline]
    pub fn age(&self) -> usize {
        self.generations.len() - 1
    }

    #[inline]
    pub fn current(&self) -> &Generation {
        &self.generations[self.age()]
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.current_masses.len()
    }

    #[inline]
    pub fn is_live(&self, cluster: Node) -> bool {
        !self.masses[cluster as usize].is_nan()
    }

    #[inline]
    pub fn body(&self, cluster: Node) -> Body {
        Body { mass: self.masses[cluster as usize], spread: self.spreads[cluster as usize] }
    }

    pub fn has_room_for(&self, more: usize) -> bool {
        self.width() + more <= self.current().capacity
    }

    /// A bit for each position of an earlier generation, set if its cluster is in the current one.
    pub fn survivors(&self, age: usize) -> &[u8] {
        let (earlier, current) = (&self.generations[age], self.current());
        let bits = |eight: &[Node]| {
            eight.iter().rev().fold(0, |bits, &c| bits << 1 | u8::from(current.contains(c)))
        };
        earlier.survivors.get_or_init(|| earlier.clusters.chunks(8).map(bits).collect())
    }

    pub fn remove(&mut self, cluster: Node) {
        let position = self.current().position(cluster);
        self.masses[cluster as usize] = f64::NAN;
        self.current_masses[position] = f64::NAN;
        self.n_live -= 1;
    }

    /// Gives the next node number the next position.
    pub fn add(&mut self, body: Body) {
        let age = self.age();
        self.generations[age].push(self.masses.len() as Node);
        self.masses.push(body.mass);
        self.spreads.push(body.spread);
        self.current_masses.push(body.mass);
        self.current_spreads.push(body.spread);
        self.n_live += 1;
    }

    /// Starts a generation of the live clusters, sized for `more` that are about to be added.
    pub fn renew(&mut self, more: usize) {
        let live = self.current().clusters.iter().copied().filter(|&cluster| self.is_live(cluster));
        let next = Generation::new(live, self.n_live + more);
        self.current_masses.clear();
        self.current_masses.extend(next.clusters.iter().map(|&c| self.masses[c as usize]));
        self.current_spreads.clear();
        self.current_spreads.extend(next.clusters.iter().map(|&c| self.spreads[c as usize]));
        self.generations.iter_mut().for_each(|earlier| earlier.survivors = OnceLock::new());
        self.generations.push(next);
    }
}
