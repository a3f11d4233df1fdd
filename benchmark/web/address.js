// The address contains the whole view, as #VIEW?NAME=VALUE, so any view can be linked to.

function readAddress() {
  const [, name, query] = location.hash.match(/^#?([^?]*)(.*)/s);
  return { name, query: new URLSearchParams(query) };
}

// Empty values are the defaults, and are left out.
function addressOf(name, values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return `#${name}${query && `?${query}`}`;
}

let shownAddress = null;

// A change within a view adds no step to the history. The view's tab leads back to it.
function keepAddress(name, address) {
  if (address !== location.hash) history.replaceState(null, "", address);
  shownAddress = location.hash;
  document.querySelector(`.top nav [data-view="${name}"]`).hash = address;
}

// The page's parts scroll, not the page, so the browser cannot restore their places by itself.
const scrollPlaces = new Map();

function saveScroll() {
  const parts = [...document.querySelectorAll("main, #list, #reader")];
  scrollPlaces.set(shownAddress, Object.fromEntries(parts.map((part) => [part.id, part.scrollTop])));
}

const savedScroll = (id) => scrollPlaces.get(location.hash)?.[id];
