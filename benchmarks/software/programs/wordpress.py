"""WordPress on MariaDB, with pretty permalinks, a classic theme and the usual widgets.

It has 200 posts over four years, with tags, categories and threaded comments, and 12 pages.
Each post, each further part of a multi-page post, and each page is real.
"""

import getpass
import json
import random
from datetime import datetime, timedelta

from benchmarks.software import php
from benchmarks.software.prose import prose

PORT = 18202
PACKAGES = [
    "wordpress",
    "wordpress-theme-twentytwentyone",
    "mariadb-server",
    "php-mysql",
    *php.PACKAGES,
]
CONFIG = """<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/db.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '%(origin)s');
define('WP_SITEURL', '%(origin)s');
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
OFFLINE = """<?php
add_filter('pre_http_request', fn() => new WP_Error('offline', 'No requests are sent.'));
add_filter('pre_wp_mail', '__return_false');
add_filter('xmlrpc_enabled', '__return_false');
add_filter('pings_open', '__return_false');
foreach (['show_avatars', 'default_pingback_flag', 'ping_sites'] as $name)
    add_filter("pre_option_$name", '__return_empty_string');
"""
INSTALL = """<?php
define('WP_INSTALLING', true);
require 'site/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Field Notes', 'admin', 'admin@example.invalid', true);
update_option('permalink_structure', '/%year%/%monthnum%/%day%/%postname%/');
"""
FILL = """<?php
require 'site/wp-load.php';
require ABSPATH . 'wp-admin/includes/admin.php';
foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample)
    wp_delete_post($sample->ID, true);
$authors = array_map(fn($name) => wp_insert_user(['user_login' => $name,
    'user_pass' => wp_generate_password(), 'role' => 'author']), ['berit', 'carlos', 'dana']);
$menu = wp_create_nav_menu('Main');
$ids = $real = [];
foreach (json_decode(file_get_contents('content.json'), true) as $n => $post) {
    $id = $ids[] = wp_insert_post($post + ['post_status' => 'publish',
        'post_author' => $authors[$n % 3],
        'post_parent' => isset($post['parent']) ? $ids[$post['parent']] : 0,
        'post_category' => array_map('wp_create_category', $post['categories'] ?? [])]);
    $comments = [];
    foreach ($post['comments'] ?? [] as $comment)
        $comments[] = wp_insert_comment($comment + ['comment_post_ID' => $id,
            'comment_parent' => isset($comment['parent']) ? $comments[$comment['parent']] : 0]);
    if ($post['post_type'] == 'page')
        wp_update_nav_menu_item($menu, 0, ['menu-item-object-id' => $id,
            'menu-item-object' => 'page', 'menu-item-type' => 'post_type',
            'menu-item-status' => 'publish']);
    $real[] = $path = wp_make_link_relative(get_permalink($id));
    for ($part = 2; $part <= 1 + substr_count($post['post_content'], '<!--nextpage-->'); $part++)
        $real[] = "$path$part/";
}
set_theme_mod('nav_menu_locations', ['primary' => $menu]);
$widgets = ['search', 'recent-posts', 'recent-comments', 'calendar', 'archives', 'categories',
    'tag_cloud', 'meta'];
foreach ($widgets as $widget)
    update_option("widget_$widget", [2 => ['title' => ''], '_multiwidget' => 1]);
update_option('sidebars_widgets', ['sidebar-1' => array_map(fn($widget) => "$widget-2", $widgets),
    'array_version' => 3]);
flush_rewrite_rules(false);
file_put_contents('targets.json', json_encode($real));
"""


def body(pick):
    def paragraphs():
        return "".join(
            f"<p>{prose(pick.random(), pick.randint(40, 80))}.</p>\n"
            for _ in range(pick.randint(1, 3))
        )

    items = "".join(f"<li>{prose(pick.random(), 6)}</li>" for _ in range(3))
    return f"{paragraphs()}<h2>{prose(pick.random(), 3)}</h2>\n<ul>{items}</ul>\n{paragraphs()}"


def comments(pick, date):
    return [
        {
            "comment_author": prose(("reader", pick.randrange(40)), 2),
            "comment_content": prose(pick.random(), 25) + ".",
            "comment_date": str(date + timedelta(hours=7 * n + 1)),
            "parent": pick.randrange(n) if n and pick.random() < 0.5 else None,
        }
        for n in range(pick.choice([0, 0, 0, 1, 2, 3, 5, 12]))
    ]


def content(pick):
    tags = [prose(("tag", n), 2) for n in range(40)]
    categories = [prose(("category", n), 2) for n in range(8)]
    for n in range(12):
        yield {
            "post_type": "page",
            "post_title": prose(("page", n), 2),
            "post_content": body(pick),
            "post_date": "2021-01-01 09:00:00",
            "parent": n % 4 if n >= 4 else None,
        }
    for n, hours in enumerate(sorted(pick.sample(range(4 * 365 * 24), 200))):
        date = datetime(2021, 1, 1) + timedelta(hours=hours)
        yield {
            "post_type": "post",
            "post_title": prose(("post", n), 4),
            "post_date": str(date),
            "post_content": "<!--nextpage-->".join(
                body(pick) for _ in range(3 if n % 40 == 7 else 1)
            ),
            "tags_input": pick.sample(tags, pick.randint(1, 4)),
            "categories": pick.sample(categories, pick.randint(1, 2)),
            "comments": comments(pick, date),
        }


def server_options(app):
    return ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={app.home}/db"]


def database(app):
    socket = app.home / "db.sock"
    app.spawn(
        "/usr/sbin/mariadbd",
        *server_options(app),
        f"--socket={socket}",
        "--skip-networking",
        "--innodb-flush-log-at-trx-commit=0",
        "--query-cache-type=1",
        "--query-cache-size=32M",
        address=socket,
    )
    create = "create database if not exists wordpress"
    app.run("mariadb", "--no-defaults", "--user=root", f"--socket={socket}", "-e", create)


def build(app):
    site = app.home / "site"
    app.run("cp", "-rL", "/usr/share/wordpress", site)
    (site / "wp-config.php").write_text(CONFIG % {"origin": app.origin})
    (site / "wp-content/mu-plugins").mkdir()
    (site / "wp-content/mu-plugins/offline.php").write_text(OFFLINE)
    # With no password any user can be its root, and only we can reach the socket.
    options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
    app.run("mariadb-install-db", *server_options(app), *options)
    database(app)
    (app.home / "content.json").write_text(json.dumps(list(content(random.Random(2)))))
    for script in INSTALL, FILL:
        php.run(app, input=script)
    return json.loads((app.home / "targets.json").read_text())


def serve(app):
    database(app)
    return f"""root {app.home}/site; index index.php;
        location / {{ try_files $uri $uri/ /index.php$is_args$args; }}
        {php.serve(app)}"""
