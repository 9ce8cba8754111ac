<PAMDataset>
  <Metadata>
    <MDI key="FADE">25–100% opaque at silhouette 0–0.25</MDI>
  </Metadata>
  <PAMRasterBand band="1">
    <CategoryNames>
      <Category />
      <Category>1 · Granite + Shale · 50%</Category>
      <Category>2 · Sand · 25%</Category>
      <Category>3 · Dolérite · 24%</Category>
    </CategoryNames>
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0">
        <Name>Value</Name>
        <Type>0</Type>
        <Usage>5</Usage>
      </FieldDefn>
      <FieldDefn index="1">
        <Name>Class</Name>
        <Type>2</Type>
        <Usage>2</Usage>
      </FieldDefn>
      <FieldDefn index="2">
        <Name>Cells</Name>
        <Type>1</Type>
        <Usage>1</Usage>
      </FieldDefn>
      <FieldDefn index="3">
        <Name>Area km2</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="4">
        <Name>Red</Name>
        <Type>0</Type>
        <Usage>6</Usage>
      </FieldDefn>
      <FieldDefn index="5">
        <Name>Green</Name>
        <Type>0</Type>
        <Usage>7</Usage>
      </FieldDefn>
      <FieldDefn index="6">
        <Name>Blue</Name>
        <Type>0</Type>
        <Usage>8</Usage>
      </FieldDefn>
      <FieldDefn index="7">
        <Name>Percent</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="8">
        <Name>Silhouette</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="9">
        <Name>Median K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="10">
        <Name>Q1 K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="11">
        <Name>Q3 K</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="12">
        <Name>Level K</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="13">
        <Name>Median Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="14">
        <Name>Q1 Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="15">
        <Name>Q3 Th</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="16">
        <Name>Level Th</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="17">
        <Name>Median Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="18">
        <Name>Q1 Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="19">
        <Name>Q3 Res</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="20">
        <Name>Level Res</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="21">
        <Name>Description</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="22">
        <Name>Note</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>1 · Granite + Shale · 50%</F>
        <F>384</F>
        <F>0.96</F>
        <F>31</F>
        <F>174</F>
        <F>126</F>
        <F>50.3937</F>
        <F>0.3904635</F>
        <F>5.959612</F>
        <F>5.481685</F>
        <F>6.368648</F>
        <F>high</F>
        <F>5.151813</F>
        <F>4.621391</F>
        <F>5.575144</F>
        <F>high</F>
        <F>18.33215</F>
        <F>0.9124371</F>
        <F>213.8697</F>
        <F>low</F>
        <F>low Res, high Th</F>
        <F />
      </Row>
      <Row index="1">
        <F>2</F>
        <F>2 · Sand · 25%</F>
        <F>192</F>
        <F>0.48</F>
        <F>250</F>
        <F>220</F>
        <F>10</F>
        <F>25.19685</F>
        <F>0.7217252</F>
        <F>3.967384</F>
        <F>3.57818</F>
        <F>4.252506</F>
        <F>low</F>
        <F>3.888378</F>
        <F>3.627603</F>
        <F>4.210986</F>
        <F>low</F>
        <F>324.7129</F>
        <F>176.6604</F>
        <F>615.1206</F>
        <F>medium</F>
        <F>low K, low Th</F>
        <F>Sampled at the creek</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>3 · Dolérite · 24%</F>
        <F>186</F>
        <F>0.465</F>
        <F>192</F>
        <F>116</F>
        <F>167</F>
        <F>24.40945</F>
        <F>0.7068684</F>
        <F>5.998148</F>
        <F>5.624695</F>
        <F>6.258336</F>
        <F>high</F>
        <F>4.853998</F>
        <F>4.496265</F>
        <F>5.158327</F>
        <F>medium</F>
        <F>55707.23</F>
        <F>24411.55</F>
        <F>103677.3</F>
        <F>high</F>
        <F>high Res, high K</F>
        <F />
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>
