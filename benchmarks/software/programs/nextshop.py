"""A Next.js shop with facets, sorting and pages in the query, colour options, and a lookbook.

As in real shops, the products of one line share their description, and some have none.
"""

import json
import os
import random
import shutil

from benchmarks.software.prose import prose

PORT = 18215
PACKAGES = [] if shutil.which("npm") else ["npm"]
ENV = {**os.environ, "NEXT_TELEMETRY_DISABLED": "1", "NO_UPDATE_NOTIFIER": "1"}
CATEGORIES, COLOURS, SIZES = (
    ["shirts", "shoes", "bags", "hats"],
    ["red", "blue", "green", "black", "sand"],
    ["s", "m", "l", "xl"],
)
PHOTOS = 40
HEAD = f"""import Link from 'next/link'; import {{notFound}} from 'next/navigation';
  import all from '@/products.json';
const categories = {CATEGORIES}, colours = {COLOURS}, sizes = {SIZES};
const to = (path, q) => ({{pathname: path, query:
  Object.fromEntries(Object.entries(q).filter(e => e[1]))}});
const Cards = ({{items}}) => <ul>{{items.map(p => <li key={{p.slug}}>
  <Link href={{'/product/' + p.slug}}>
  <img src={{`/img/${{p.slug}}-${{p.colours[0]}}.jpg`}} alt=""/>
    <h3>{{p.name}}</h3></Link><p>${{p.price}}</p></li>)}}</ul>;
"""
PAGES = {
    "layout": """export const metadata = {title: {default: 'Acme Store',
      template: '%s | Acme Store'}};
      export default function L({children}) { return <html lang="en">
        <body><header><nav><Link href="/">Acme Store</Link>
        {categories.map(c => <Link key={c} href={'/shop/' + c}>{c} </Link>)}
          <Link href="/lookbook">Lookbook</Link></nav></header>
        <main>{children}</main>
        <footer>Free delivery on all orders over fifty dollars. Returns within thirty days.</footer>
        </body></html> }""",
    "page": """export default function P() { return <><h1>New this season</h1>
      <Cards items={all.slice(0, 6)}/></> }""",
    "shop/[category]/page": """export async function generateMetadata({params})
      { return {title: (await params).category} }
      export default async function P({params, searchParams}) {
        const {category} = await params, q = await searchParams,
          path = '/shop/' + category, page = +q.page || 1;
        if (!categories.includes(category)) notFound();
        const items = all.filter(p => p.category == category
          && (!q.colour || p.colours.includes(q.colour)) && (!q.size || p.sizes.includes(q.size)));
        if (q.sort) items.sort((a, b) => (a.price - b.price) * (q.sort == 'price-asc' ? 1 : -1));
        const facet = (k, vs) => <ul>{vs.map(v => <li key={v}>
          <Link href={to(path, {...q, page: 0, [k]: q[k] == v ? 0 : v})}>{v}</Link></li>)}</ul>;
        return <><h1>{category}</h1><aside>{facet('colour', colours)}{facet('size', sizes)}
          {facet('sort', ['price-asc', 'price-desc'])}</aside>
          <p>{items.length} results</p><Cards items={items.slice(page * 9 - 9, page * 9)}/>
          {page > 1 && <Link href={to(path, {...q, page: page - 1})}>Previous</Link>}
          {page * 9 < items.length &&
            <Link href={to(path, {...q, page: page + 1})}>Next</Link>}</> }""",
    "product/[slug]/page": """const find = async params => { const {slug} = await params;
      return all.find(p => p.slug == slug) || notFound() };
      export async function generateMetadata({params}) { return {title: (await find(params)).name} }
      export default async function P({params, searchParams}) {
        const p = await find(params), q = await searchParams, path = '/product/' + p.slug,
          colour = q.colour || p.colours[0];
        const option = (k, vs) => <dl><dt>{k}</dt>{vs.map(v => <dd key={v}>
          <Link href={to(path, {...q, [k]: v})}>{v}</Link></dd>)}</dl>;
        return <><img src={`/img/${p.slug}-${colour}.jpg`} alt={p.name}/>
          <h1>{p.name}</h1><p>${p.price}</p>
          {option('colour', p.colours)}{option('size', p.sizes)}<p>{p.text}</p>
            <form><button>Add to cart</button></form>
          <h2>Related products</h2><Cards items={p.related.map(n => all[n])}/></> }""",
    "lookbook/page": f"""export const metadata = {{title: 'Lookbook'}};
      export default async function P({{searchParams}}) {{ const n = +(await searchParams).photo;
        if (!n) return <><h1>Lookbook</h1>{{[...Array({PHOTOS})].map((_, i) =>
          <Link key={{i}} href={{'/lookbook?photo=' + (i + 1)}}>
            <img src={{`/img/thumb-${{i + 1}}.jpg`}} alt=""/></Link>)}}</>;
        if (n > {PHOTOS}) notFound();
        return <><h1>Lookbook</h1><figure><img src={{`/img/look-${{n}}.jpg`}} alt=""/>
          <figcaption>{{all[n].caption}}</figcaption></figure>
          {{n > 1 && <Link href={{'/lookbook?photo=' + (n - 1)}}>Previous</Link>}}
          {{n < {PHOTOS} && <Link href={{'/lookbook?photo=' + (n + 1)}}>Next</Link>}}</> }}""",
}


def build(app):
    pick, products = random.Random(1), []
    for n in range(120):
        name = f"{prose(('line', n // 3), 2).title()} {['Classic', 'Slim', 'Kids'][n % 3]}"
        products.append(
            {
                "slug": name.lower().replace(" ", "-"),
                "name": name,
                "category": CATEGORIES[n // 3 % 4],
                "price": f"{pick.choice([19, 29, 39, 59])}.00",
                "text": prose(("text", n // 3), 50) * (n % 30 > 2),
                "colours": pick.sample(COLOURS, 3),
                "sizes": pick.sample(SIZES, 3),
                "related": pick.sample(range(120), 4),
                "caption": prose(("photo", n), 4),
            }
        )
    files = {
        "products.json": json.dumps(products),
        "package.json": "{}",
        "jsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./*"]}}}',
        "next.config.js": "module.exports = {experimental: {cpus: 1}}",
        **{f"app/{name}.js": HEAD + code for name, code in PAGES.items()},
    }
    for name, text in files.items():
        app.write(name, text)
    app.run(
        "npm",
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "next@15.5.9",
        "react@19.1.1",
        "react-dom@19.1.1",
        env=ENV,
    )
    app.run("node_modules/.bin/next", "build", env=ENV)
    return [
        "/",
        "/lookbook",
        *([f"/shop/{name}", f"/shop/{name}?page=1"] for name in CATEGORIES),
        *(f"/product/{each['slug']}" for each in products),
        *(f"/lookbook?photo={n + 1}" for n in range(PHOTOS)),
    ]


def serve(app):
    app.spawn(
        "node_modules/.bin/next",
        "start",
        "-H",
        "127.0.0.1",
        "-p",
        app.backend_port,
        env=ENV,
        address=app.backend_port,
    )
    return app.proxy()
