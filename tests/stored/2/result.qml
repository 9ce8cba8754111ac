<qgis version="3.40.0" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" opacity="1" band="1" alphaBand="2">
      <colorPalette>
        <paletteEntry value="1" color="#1fae7e" alpha="255" label="1 · Granite + Shale · 50%" />
        <paletteEntry value="2" color="#fadc0a" alpha="255" label="2 · Sand · 25%" />
        <paletteEntry value="3" color="#c074a7" alpha="255" label="3 · Dolérite · 24%" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
